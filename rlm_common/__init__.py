"""What every other package needs: the root of the exceptions, the home folder and wording."""
