// A target needs a source; the first real one replaces this.
