/*
 * key_router.h
 *		Finding the partition that would hold a key.
 */
#ifndef ETL_KEY_ROUTER_H
#define ETL_KEY_ROUTER_H

#include "output/output.h"

typedef struct KeyRouter KeyRouter;

extern KeyRouter *key_router_begin(const Destination *destination);
extern Oid key_router_find(KeyRouter *router, const Row *row);
extern void key_router_end(KeyRouter *router);

#endif /* ETL_KEY_ROUTER_H */
