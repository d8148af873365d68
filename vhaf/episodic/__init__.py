"""The papers' task: training and scoring on episodes of classes that change."""
