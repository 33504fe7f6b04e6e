#include "report/advice.h"

#include "analysis/cure.h"
#include "text/safe.h"
#include "text/terminal.h"
#include "util/cleanup.h"

void print_distortion_advice(FILE *out, const struct profile *profile, bool marked)
{
	CLEANUP(cure_cleanup) struct cure cure = cure_find(profile);
	styled_line(out, STYLE_WARN, "%s mostly probe cost, and so are rough.",
	            marked ? "~ marks times that were" : "Nearly all of these times were");
	if (cure.action)
		styled_paragraph(out, STYLE_WARN, "To cure it, %s%c", cure.action,
		                 cure.command ? ':' : '.');
	if (cure.command)
		text_line(out, "    %s", cure.command);
}
