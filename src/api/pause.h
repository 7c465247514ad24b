/*
 * pause.h
 *		What etl.run_to leaves behind for etl.resume.
 */
#ifndef ETL_PAUSE_H
#define ETL_PAUSE_H

#include "core/options.h"
#include "core/shape.h"

/* The name under which rejects are kept, as if they were a step's rows. */
#define KEPT_REJECTS "pending_rejects"

/* One step's rows. */
typedef struct KeptRows
{
	const char *step;
	Shape *shape;			/* read back without its types, which the table has */
	const char *unrecorded; /* see files_source_unrecorded */
} KeptRows;

typedef struct Pause
{
	Jsonb *flow;
	Jsonb *params;
	List *kept;
	const char *reject_table; /* or NULL */
	int64 max_rejects;
	int64 nrejects;
} Pause;

extern RangeVar *pause_table(const char *step);
extern void pause_write(const Pause *pause);
extern Pause *pause_read(void);
extern void pause_forget(void);

#endif /* ETL_PAUSE_H */
