// The compiler's own has long doubles and complex numbers in it, which models may not.
