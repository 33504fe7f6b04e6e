/* The one-file HTML report. */
#include "export/exporter.h"
#include "html/report.h"
#include "util/cleanup.h"

bool export_html(struct export_job *job, struct error *err)
{
	struct html_settings settings = {.functions = job->functions,
	                                 .from_ns = job->from_ns,
	                                 .to_ns = job->to_ns,
	                                 .depth = job->depth,
	                                 .cpu_time = job->cpu_time,
	                                 .without_source = job->without_source,
	                                 .partial = job->partial};
	CLEANUP(html_report_cleanup) struct html_report *report = html_report_create(&settings);
	struct export_load request = {.listener = html_report_listener(report),
	                              .thread_nodes = true};
	if (!job->load(job, &request, err))
		return false;
	html_report_write(report, job->profile, job->out);
	return true;
}
