/*
 * join.h
 *		What the join and lookup steps share.
 */
#ifndef ETL_JOIN_H
#define ETL_JOIN_H

#include "plan/scope.h"

/* Column positions, pair by pair. */
typedef struct Keys
{
	List *left;
	List *right;
} Keys;

extern HeapTuple key_operator(const Column *left, const Column *right);
extern Keys join_keys(const Step *step, const Rowset *rows, const Rowset *side);
extern SelectStmt *join_select(const Scope *scope, JoinType type, Keys keys, Node *condition,
							   List *targets);

#endif /* ETL_JOIN_H */
