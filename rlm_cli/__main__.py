from rlm_cli.main import main

main()
