/*
 * writer.h
 *		Writing one set of columns to one table.
 */
#ifndef ETL_WRITER_H
#define ETL_WRITER_H

#include "core/rejects.h"
#include "core/spool.h"
#include "output/insert_plan.h"

/* What became of the rows that a writer did not reject. */
typedef struct Tally
{
	int64 inserted;
	int64 updated;
	int64 unchanged;
	int64 absent;	/* in mode update, keys that the table lacks */
	int64 declined; /* by a trigger, a rule or a policy */
} Tally;

typedef struct Writer
{
	Run *run;
	Destination destination;
	InsertPlan *plan;  /* see writer_plan; NULL in mode update */
	List *referenced;  /* the tables that its foreign keys point to */
	List *reports;	   /* of the steps that feed it */
	bool can_reject;   /* false for the reject table itself */
	bool is_streaming; /* rows are written as they come, not held to the end */
	struct BulkInsert *bulk;
	Spool *held;
	Row held_row;
	MemoryContext scratch;
	Tally tally;
} Writer;

/* A held row has the destination's columns, then these. */
enum
{
	HELD_FILE,
	HELD_LINE,
	HELD_REPORT,
	HELD_EXTRA_COLUMNS
};

extern Writer *writer_create(Run *run, const Destination *destination, bool can_reject);
extern Consumer *writer_add_feed(Writer *writer, StepReport *report);
extern void writer_plan(Writer *writer);
extern bool writer_refers_to_itself(const Writer *writer);
extern void writer_start_streaming(Writer *writer);
extern void writer_write_held(Writer *writer);
extern void writer_report(Writer *writer);
extern Spool *writer_create_spool(Writer *writer);
extern StepReport *held_row_restore(const Writer *writer, const Row *held, Row *row);

#endif /* ETL_WRITER_H */
