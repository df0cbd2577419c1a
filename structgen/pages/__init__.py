"""What the review page and the playground share: scripts, styles, and how a page is built."""
