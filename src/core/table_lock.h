/*
 * table_lock.h
 *		The locks that keep two calls from getting in each other's way.
 */
#ifndef ETL_TABLE_LOCK_H
#define ETL_TABLE_LOCK_H

#include "nodes/primnodes.h"

extern void table_take_turn(Oid table);
extern bool table_take_turn_locked(Oid table);
extern void table_lock_name(Oid schema, const char *name);
extern void table_lock_for_truncate(const RangeVar *name);

#endif /* ETL_TABLE_LOCK_H */
