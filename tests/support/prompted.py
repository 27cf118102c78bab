"""What transformers says of a task: a language model's, or an NLI model's zero-shot."""

import torch
import transformers

CAUSAL = transformers.AutoModelForCausalLM
ATTENTION_MASK = "REPLACE_ATTENTION_MASK"


def task(template, *texts, **fields):
    return {"template": template, "labels": [{"text": text} for text in texts], **fields}


class Prompted:
    """A language model as transformers runs it: one pass for each label, with nothing shared."""

    def __init__(self, source, dtype=torch.float32):
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(source)
        self.model = CAUSAL.from_pretrained(source, dtype=dtype, attn_implementation="eager").eval()

    def ids(self, task, text, text_pair=""):
        before, _, after = task["template"].partition("{text}")
        filled = text.join(part.replace("{text_pair}", text_pair) for part in (before, after))
        special = task.get("add_special_tokens", True)
        return self.tokenizer(filled, add_special_tokens=special)["input_ids"]

    def label_ids(self, task):
        """Each label's ids, as they follow a word."""
        start = self.tokenizer.encode("a", add_special_tokens=False)
        return [
            self.tokenizer.encode("a" + label["text"], add_special_tokens=False)[len(start) :]
            for label in task["labels"]
        ]

    def run(self, task, prompt, removed=(), replace=ATTENTION_MASK, scales=None):
        """Each label's log-probability. `scales` multiplies the prompt's word embeddings."""
        totals = []
        for label in self.label_ids(task):
            ids = torch.tensor(prompt + label)
            keep = torch.ones_like(ids, dtype=torch.bool)
            keep[list(removed)] = False
            if replace == "REPLACE_SLICE_OUT":
                ids, keep = ids[keep], keep[keep]
            words = self.model.get_input_embeddings()(ids)
            if replace == "REPLACE_ZERO_VECTOR":
                words, keep = words * keep.unsqueeze(1), torch.ones_like(keep)
            if scales is not None:
                words = words * torch.cat([scales, torch.ones(len(label))]).unsqueeze(1)
            logits = self.model(
                inputs_embeds=words[None], attention_mask=keep[None], logits_to_keep=len(label) + 1
            ).logits[0, :-1]
            totals.append(logits.double().log_softmax(1)[range(len(label)), label].sum())
        return torch.stack(totals)

    def of(self, task):
        """An object with Reference's `logits`, for that task."""
        prompted = self

        class UnderTask:
            @torch.no_grad()
            def logits(self, text, text_pair="", **masking):
                return prompted.run(task, prompted.ids(task, text, text_pair), **masking).tolist()

        return UnderTask()
