/* The one-file HTML report. */
#include "export/exporter.h"
#include "html/report.h"
#include "util/cleanup.h"

bool export_html(struct export_request *request, struct error *err)
{
	struct html_settings settings = {.functions = request->functions,
	                                 .from_ns = request->from_ns,
	                                 .to_ns = request->to_ns,
	                                 .depth = request->depth,
	                                 .cpu_time = request->cpu_time,
	                                 .time_chosen = request->time_chosen,
	                                 .without_source = request->without_source,
	                                 .partial = request->partial};
	CLEANUP(html_report_cleanup) struct html_report *report = html_report_create(&settings);
	struct export_load needs = {.listener = html_report_listener(report), .thread_nodes = true};
	if (!request->load(request, &needs, err))
		return false;
	html_report_write(report, request->profile, request->weight, request->out);
	return true;
}
