from endgrain.cli.app import main

main()
