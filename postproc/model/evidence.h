/* How much of a measured time was the program's, by what samples and the calibration say. */
#pragma once

/* Of an anchor, or summed over a routine's. */
struct evidence {
	double samples;
	double program_ns, runtime_ns; /* The samples' weights. */
	double measured_ns;            /* On the CPU, with the probes. */
	double calibrated_ns;          /* The measured time less the probes' calibrated cost. */
};

/* From 0 to 1: how far its samples count against the calibration. */
double evidence_trust(const struct evidence *evidence);

/* An anchor with few samples still gets the correction that all of its routine's ask for. */
double evidence_program_ns(const struct evidence *own, const struct evidence *routine);
