#include "export/exporter.h"

#include "util/memory.h"

static const struct exporter exporters[] = {
        {"html", "a report in one offline page", ".html",
         EXPORTER_SOURCE | EXPORTER_VALUES | EXPORTER_WEIGHS | EXPORTER_DURATIONS, export_html},
        {"svg", "a flame graph", ".svg", EXPORTER_WEIGHS, export_svg},
        {"gmon", "gmon.out, for GNU gprof", "gmon.out", EXPORTER_BINARY | EXPORTER_WEIGHS,
         export_gmon},
        {"gprof", "gprof's text report, for gprof2dot", ".gprof", EXPORTER_WEIGHS, export_gprof},
        {"callgrind", "for KCachegrind and callgrind_annotate", ".callgrind", EXPORTER_WEIGHS,
         export_callgrind},
        {"pprof", "for go tool pprof", ".pb.gz", EXPORTER_BINARY | EXPORTER_WEIGHS, export_pprof},
        {"perfetto", "a timeline for ui.perfetto.dev", ".pftrace",
         EXPORTER_BINARY | EXPORTER_TIMELINE | EXPORTER_VALUES | EXPORTER_DURATIONS,
         export_perfetto},
        {"chrome", "a timeline in Chrome's trace JSON", ".trace.json",
         EXPORTER_TIMELINE | EXPORTER_VALUES | EXPORTER_DURATIONS, export_chrome},
        {"speedscope", "for speedscope.app", ".speedscope.json", EXPORTER_WEIGHS,
         export_speedscope},
        {"folded", "stacks for flamegraph.pl", ".folded", EXPORTER_WEIGHS, export_folded},
        {"dot", "a call graph for Graphviz", ".dot", EXPORTER_LIMITS | EXPORTER_WEIGHS, export_dot},
        {"csv", "the flat profile, for spreadsheets", ".csv",
         EXPORTER_LIMITS | EXPORTER_WEIGHS | EXPORTER_DURATIONS, export_csv},
        {"sqlite", "a database of every call, for SQL", ".sqlite",
         EXPORTER_BINARY | EXPORTER_DATABASE | EXPORTER_VALUES | EXPORTER_DURATIONS, export_sqlite},
};

const struct exporter *exporter_at(size_t index)
{
	return index < COUNT_OF(exporters) ? &exporters[index] : NULL;
}
