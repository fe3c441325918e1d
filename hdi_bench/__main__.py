from hdi_bench.cli.main import main

main()
