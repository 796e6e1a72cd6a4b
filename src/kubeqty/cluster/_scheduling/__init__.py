"""One engine for every question: a simulation, the filters, the score and preemption."""
