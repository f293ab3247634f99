"""HPA*: a search between the entrances of clusters, and then short grid searches along what it finds."""
