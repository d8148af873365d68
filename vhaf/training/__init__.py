"""What training on episodes and on own classes share."""
