"""What is a bound? Its declaration as frozen data, the formula parser, and the registry."""
