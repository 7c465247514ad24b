/*
 * careful.c
 *		The general path in a run with a reject table.
 *
 * All rows are first tried together, so that a clean load is exactly the
 * statement that it would be without rejects.  Only if that fails do they go
 * through a trial, in many statements.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "utils/lsyscache.h"

#include "output/careful.h"
#include "output/trial.h"

typedef struct Careful
{
	Trial trial;
	Consumer consumer;
	Writer *writer;
	Statements *statements;
	const Batch *batch; /* of held rows */
	Spool *part;
	Spool *pending;
	Spool *left;	  /* the new rows, once the others are written */
	Spool *postponed; /* rows that may point to rows not yet written; or NULL */
} Careful;

static Spool *
write_spool(Careful *careful, Spool *rows, bool inserts)
{
	Spool *left;
	Writer *writer = careful->writer;
	Tally tally = writer->tally;

	/* The last failed statement has cleared the progress entry. */
	run_show_progress(writer->run, writer->destination.table, 0);

	/* A statement that fails halfway must leave the counts alone. */
	left = statements_write(careful->statements, rows, inserts, &tally);
	writer->tally = tally;
	return left;
}

static void
write_all(void *arg)
{
	write_spool(arg, ((Careful *) arg)->pending, true);
}

static void
write_all_but_new(void *arg)
{
	Careful *careful = arg;

	careful->left = write_spool(careful, careful->pending, false);
}

static void
write_part(Trial *trial, int first, int count)
{
	Careful *careful = (Careful *) trial;
	Batch part = {count, careful->batch->rows + first};

	spool_clear(careful->part);
	careful->part->consumer.consume(&careful->part->consumer, &part);
	write_spool(careful, careful->part, true);
}

static void
reject_held(Trial *trial, int index, const Fault *fault)
{
	Careful *careful = (Careful *) trial;
	const Row *held = &careful->batch->rows[index];
	Row row;
	StepReport *report = held_row_restore(careful->writer, held, &row);

	if (careful->postponed != NULL && fault->sqlstate == ERRCODE_FOREIGN_KEY_VIOLATION)
		spool_add(careful->postponed, held->values, held->nulls);
	else
		reject_row(trial->run, report, careful->writer->destination.columns, &row, fault);
}

static void
careful_consume(Consumer *self, const Batch *batch)
{
	Careful *careful = container_of(Careful, consumer, self);

	careful->batch = batch;
	trial_write_rows(&careful->trial, batch->nrows);
}

/* The foreign keys behind a view or a foreign table are not known. */
static bool
rows_may_refer_to_each_other(const Writer *writer)
{
	char kind = get_rel_relkind(writer->destination.table);

	return kind == RELKIND_VIEW || kind == RELKIND_FOREIGN_TABLE || writer_refers_to_itself(writer);
}

/* Go round until no more rows get in.  Returns true if none is left pending. */
static bool
write_in_rounds(Careful *careful)
{
	bool progressed = true;
	Fault fault;

	careful->postponed = writer_create_spool(careful->writer);
	while (progressed)
	{
		Spool *tried = careful->pending;

		spool_replay(tried, &careful->consumer);
		careful->pending = careful->postponed;
		careful->postponed = tried;
		progressed = spool_count(careful->pending) < spool_count(tried);
		spool_clear(tried);

		/* Rows that point to each other only get in together. */
		if (spool_count(careful->pending) == 0 ||
			attempt(careful->trial.run, write_all, careful, &fault))
			return true;
	}
	careful->postponed = NULL;
	return false;
}

/* Returns the rows that are left for a bulk insert, which has a trial of its own; or NULL. */
Spool *
write_held_carefully(Writer *writer, Statements *statements, bool can_use_bulk)
{
	Careful careful = {{write_part, reject_held, writer->run},
					   {careful_consume},
					   writer,
					   statements,
					   .pending = writer->held};
	Fault fault;

	if (attempt(writer->run, can_use_bulk ? write_all_but_new : write_all, &careful, &fault))
		return careful.left;

	/* What fails without any row, such as a statement trigger, is no row's fault. */
	careful.part = writer_create_spool(writer);
	write_spool(&careful, careful.part, true);
	if (!rows_may_refer_to_each_other(writer) || !write_in_rounds(&careful))
		spool_replay(careful.pending, &careful.consumer);
	return NULL;
}
