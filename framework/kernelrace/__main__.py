from kernelrace.cli import main

main()
