"""Explains one text, then several at once. The server is the one in PITH_SERVER."""

import asyncio

import pith

with pith.Client() as client:
    print(client.explain("A gorgeous, witty film.", method="guided_search", counts=[2]))


async def main() -> None:
    async with pith.AsyncClient() as client:
        texts = ["It was dreadful.", "Two charming leads."]
        for result in await asyncio.gather(*(client.explain(t, goal="smallest") for t in texts)):
            print(result.label, result.words[0])


asyncio.run(main())
