"""What coding agents use: the MCP server, the Read hook and the skill that teaches both."""
