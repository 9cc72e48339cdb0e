"""Images, video, tables, and files that appear whole."""
