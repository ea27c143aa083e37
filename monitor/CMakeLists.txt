dicemill_part(monitor USES client sampler LIBRARIES PkgConfig::ncurses)
