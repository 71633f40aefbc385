"""From an n-gram model to a large graph, and its beam search."""
