"""Asks why the model decides as it does, then for the paper's scores. The server is PITH_SERVER."""

import asyncio

import pith

with pith.Client() as client:
    print(client.why("The plot is thin, but the two leads are charming."))
    print(client.explain("A gorgeous, witty film.", preset="fast", counts=[2]))


async def main() -> None:
    async with pith.AsyncClient() as client:
        texts = ["It was dreadful.", "Two charming leads."]
        for answer in await asyncio.gather(*(client.why(text) for text in texts)):
            print(answer.label, answer.enough)


asyncio.run(main())
