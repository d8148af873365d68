"""Training on the user's own classes: each is decided on its own, and the model that is scored is served."""
