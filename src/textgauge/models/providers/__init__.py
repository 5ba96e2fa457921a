"""The built-in providers. Each is a subclass of `Provider` in a file of its own, and a line here."""

from textgauge.core.plug_ins import Entry

CATALOG = (
    Entry("openai", f"{__name__}.openai_chat:OpenAIChat"),
    Entry("azure", f"{__name__}.azure:AzureOpenAI"),
    Entry("anthropic", f"{__name__}.anthropic_chat:AnthropicChat"),
    Entry("gemini", f"{__name__}.gateway.google:Gemini"),
    Entry("vertex", f"{__name__}.gateway.google:Vertex"),
    Entry("bedrock", f"{__name__}.gateway.bedrock:Bedrock"),
    Entry("ollama", f"{__name__}.gateway.ollama:Ollama"),
    Entry("hf", f"{__name__}.hugging_face:LocalModel"),
    Entry("python", f"{__name__}.function:Function"),
    Entry("http", f"{__name__}.application:Application"),
    Entry("https", f"{__name__}.application:Application"),
)
