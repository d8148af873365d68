"""Label augmentation (Proto-SLWLA, section 3.2): a masked language model adds m words to each label."""
