"""`python -m gdlearn` runs the four-sample experiment."""

from gdlearn.teaching.experiment import main

if __name__ == "__main__":
    main()
