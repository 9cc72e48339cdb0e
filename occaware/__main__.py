from occaware.cli.main import main

main()
