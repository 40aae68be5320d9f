"""Results, recordings and masks as files."""
