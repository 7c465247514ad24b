/*
 * run.h
 *		What all steps of one call share: the report and the error context.
 */
#ifndef ETL_RUN_H
#define ETL_RUN_H

#include "utils/jsonb.h"
#include "utils/snapshot.h"

#include "core/batch.h"
#include "core/footprint.h"

/* One row of etl.report.  A step adds to the counts; they must add up. */
typedef struct StepReport
{
	const char *step;
	const char *kind;
	const char *target;
	bool counted; /* false shows NULL counts */
	int64 rows_in;
	int64 rows_out;
	int64 rows_skipped;
	int64 rows_rejected;
	List *notes;
	List *details; /* lines for etl.explain */
	bool is_planned;
} StepReport;

/* What is being worked on, for the context line of an error. */
typedef struct Locus
{
	StepReport *step;
	const Row *row; /* gives the file and line; or NULL */
	const char *column;
	const char *value; /* or NULL, and then perhaps: */
	Datum datum;
	Oid datum_type;
} Locus;

typedef struct Run
{
	MemoryContext memory; /* freed when the call ends */
	Jsonb *params;
	Snapshot snapshot; /* one for all queries of the call; see run_snapshot */
	bool writes;	   /* false in the reading forms and in the debugger */
	bool satisfied;	   /* the caller has all the rows that it wants */
	Footprint reads;   /* of every query and expression planned so far */
	List *evaluators;  /* those whose subqueries keep relations open */
	List *reports;
	Locus locus;
	List *cleanups; /* see run_at_end */

	Consumer *rejects; /* NULL when a bad row stops the run */
	int64 max_rejects; /* negative for no limit */
	int64 nrejects;

	const char *only_file; /* if set, file steps read just this file */

	bool shows_progress;
	Oid progress_table;
	int64 progress_rows;
} Run;

extern Run *run_create(bool writes);
extern void run_destroy(Run *run);
extern void run_at_end(Run *run, void (*cleanup)(void *arg), void *arg);
extern Snapshot run_snapshot(Run *run);
extern StepReport *run_add_report(Run *run, const char *step, const char *kind);
extern void run_note(Run *run, StepReport *report, const char *note);
extern void run_show_progress(Run *run, Oid table, int64 more_rows);

/* An error callback, given the run, that names its locus. */
extern void run_error_context(void *arg);

/* Say which step is at work.  Do so again after calling a consumer. */
static inline void
run_enter(Run *run, StepReport *step)
{
	run->locus = (Locus){.step = step};
}

#endif /* ETL_RUN_H */
