"""What all sections share: servers, the load generator, statistics and output."""
