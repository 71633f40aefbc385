"""From video to the mouth in it. Nothing here imports PyTorch, so worker processes start fast."""
