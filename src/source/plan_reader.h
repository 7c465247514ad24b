/*
 * plan_reader.h
 *		Turning the output of a plan node into batches.
 */
#ifndef ETL_PLAN_READER_H
#define ETL_PLAN_READER_H

#include "core/value_copies.h"
#include "source/heap_reader.h"
#include "source/join_prefetch.h"

typedef struct ReaderColumn
{
	int position; /* in the node's target list */
	int length;	  /* of its type; 0 if passed by value */
} ReaderColumn;

typedef struct PlanReader
{
	PlanState *node;
	Consumer *consumer;
	ReaderColumn *columns;
	int last_position;
	bool passes_tuples; /* the consumer needs no value of a stored tuple */
	BatchBuffer *buffer;
	ValueCopies copies;		/* since a slot's values die with the next row */
	JoinPrefetch *prefetch; /* or NULL */

	bool reads_pages; /* rows need not come through the executor */
	const List *positions;
	int values_read;
	bool has_begun;
	PlanState *scan;  /* the one in hand */
	HeapReader *heap; /* its reader; NULL between scans */
} PlanReader;

extern PlanReader *plan_reader_create(PlanState *node, const List *columns, Consumer *consumer,
									  int values_read);
extern bool plan_reader_add(PlanReader *reader, TupleTableSlot *slot);
extern void plan_reader_flush(PlanReader *reader);
extern bool plan_reader_pump(PlanReader *reader);
extern void plan_reader_rescan(PlanReader *reader);

#endif /* ETL_PLAN_READER_H */
