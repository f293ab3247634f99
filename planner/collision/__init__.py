"""The one collision test, for the searches, the smoothers and `check`. Everything is in the cell frame."""
