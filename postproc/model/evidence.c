#include "model/evidence.h"

#include <sys/param.h>

enum {
	/* Up to the first number of samples the calibration says what the probes cost, from the
	 * second the samples do, and in between each has a part. At 100 samples the error of a
	 * share is below the calibration's on code made of tiny functions. */
	FEW_SAMPLES = 10,
	ENOUGH_SAMPLES = 100,
};

double evidence_trust(const struct evidence *evidence)
{
	return MIN(1, MAX(0, (evidence->samples - FEW_SAMPLES) / (ENOUGH_SAMPLES - FEW_SAMPLES)));
}

/* The program's part of the measured time. Samples see the event probes and the counting alike, so
 * their answer replaces the calibration's, and never adds to it. */
static double blend(const struct evidence *evidence, double prior_ns)
{
	double share = evidence_trust(evidence);
	if (share <= 0 || evidence->program_ns + evidence->runtime_ns <= 0)
		return prior_ns;
	double sampled_ns = evidence->measured_ns * evidence->program_ns /
	                    (evidence->program_ns + evidence->runtime_ns);
	return share * sampled_ns + (1 - share) * prior_ns;
}

double evidence_program_ns(const struct evidence *own, const struct evidence *routine)
{
	double routine_ns = blend(routine, routine->calibrated_ns), prior_ns = own->calibrated_ns;
	if (routine_ns < routine->calibrated_ns)
		prior_ns *= routine_ns / routine->calibrated_ns;
	else if (routine_ns > routine->calibrated_ns &&
	         routine->measured_ns > routine->calibrated_ns)
		prior_ns += (own->measured_ns - own->calibrated_ns) *
		            (routine_ns - routine->calibrated_ns) /
		            (routine->measured_ns - routine->calibrated_ns);
	return blend(own, prior_ns);
}
