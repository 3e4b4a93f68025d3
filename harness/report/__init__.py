"""Results for people: terminal text and HTML. The figures are computed by the packages below."""
