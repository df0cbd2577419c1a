"""Engines that bring their own decoding loop: ExLlamaV2, LMDeploy and servers."""
