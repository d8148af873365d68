"""Labels new sentences, given a few examples of each class. The way in is `vhaf.load`."""
