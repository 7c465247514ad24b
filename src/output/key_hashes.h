/*
 * key_hashes.h
 *		A quick proof that no key occurs twice.
 */
#ifndef ETL_KEY_HASHES_H
#define ETL_KEY_HASHES_H

#include "core/spool.h"

extern bool key_hashes_all_differ(Spool *rows, const List *key);

#endif /* ETL_KEY_HASHES_H */
