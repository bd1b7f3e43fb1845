from leadrope.cli import main

main()
