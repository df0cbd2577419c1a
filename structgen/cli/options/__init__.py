"""The options that commands share. A command takes a group as one parameter:

def command(task: TaskOptions, model: ModelOptions) -> int:
    task.check(model)  # and whatever else can be refused without a model
    extractor = task.load(model)
"""
