/*
 * spool.h
 *		Rows kept in a tuplestore, for SQL or for us to read later.
 */
#ifndef ETL_SPOOL_H
#define ETL_SPOOL_H

#include "utils/queryenvironment.h"
#include "utils/resowner.h"
#include "utils/tuplestore.h"

#include "core/run.h"

typedef struct Spool
{
	Consumer consumer;
	const Shape *shape;
	Tuplestorestate *store;
	EphemeralNamedRelationData relation; /* by which a query reads it */
	int kilobytes;						 /* beyond which it spills */
	ResourceOwner owner;				 /* outlasts the subtransactions that fill it */
} Spool;

extern Spool *spool_create(Run *run, const Shape *shape, const char *name);
extern Spool *spool_create_within(Run *run, const Shape *shape, const char *name, int kilobytes);
extern void spool_clear(Spool *spool);
extern void spool_add(Spool *spool, Datum *values, bool *nulls);
extern int64 spool_count(const Spool *spool);
extern void spool_replay(Spool *spool, Consumer *consumer);
extern void spool_copy_chosen(Spool *from, const bits8 *chosen, Spool *to);
extern void push_minimal_tuples(bool (*next)(void *arg, TupleTableSlot *slot), void *arg,
								TupleDesc descriptor, Consumer *consumer);
extern EphemeralNamedRelation spool_relation(Spool *spool);
extern EphemeralNamedRelation placeholder_relation(const Shape *shape, const char *name);

#endif /* ETL_SPOOL_H */
