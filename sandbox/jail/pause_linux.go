package jail

import "agy-auto/sandbox/jail/internal/halt"

func haltJailed() (release func(), err error) { return halt.Jailed() }
