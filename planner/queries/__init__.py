"""From poses to a plan or an explained failure."""
