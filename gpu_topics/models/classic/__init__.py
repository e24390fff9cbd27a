"""The maths of the count-based models: TF-IDF, LSA, pLSA and LDA."""
