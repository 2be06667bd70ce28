"""From two sides' profiles to the rows and the sentence that explain their difference."""
