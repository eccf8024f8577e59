// Publishes events to waggle, each exactly once. Needs .NET 10.
//
//   WAGGLE_URL=… WAGGLE_USERNAME=… WAGGLE_PASSWORD=… WAGGLE_API_KEY=… dotnet run publisher.cs ACCOUNT
#:property PublishAot=false
using System.Text;
using System.Text.Json;

// An example.
var ids = await Waggle.PublishAsync([
    new("order.created", new { OrderNumber = "10001", City = "Köln" }, Account: args[0], IdempotencyKey: "order-10001-v1"),
    new("stockarticle.updated", new { Sku = "HONEY-500", Stock = 41 }, Account: args[0]),
]);
Console.WriteLine($"published {string.Join(' ', ids)}");

// Account needs the scope publish-any. Give an IdempotencyKey of your own if you may call again after an exception.
record WaggleEvent(string Event, object Data, string? Account = null, string? IdempotencyKey = null);

static class Waggle
{
    // A redirect would take the API key along.
    static readonly HttpClient Http = new(new SocketsHttpHandler { AllowAutoRedirect = false, PooledConnectionLifetime = TimeSpan.FromMinutes(3) })
    {
        Timeout = TimeSpan.FromSeconds(30),
    };

    record Published(string[] Ids);

    // Returns the events' ids once they are on disk, or throws.
    public static async Task<string[]> PublishAsync(IEnumerable<WaggleEvent> events, int retrySeconds = 60, CancellationToken cancel = default)
    {
        // Every try sends the same keys, so one whose answer was lost is not stored again.
        var body = JsonSerializer.Serialize(events.Select(one => one with { IdempotencyKey = one.IdempotencyKey ?? Guid.NewGuid().ToString() }));
        var deadline = DateTime.UtcNow.AddSeconds(retrySeconds);
        for (var backoff = 0.1; ; backoff = Math.Min(2 * backoff, 5))
        {
            var wait = TimeSpan.FromSeconds(backoff * (1 + Random.Shared.NextDouble()) / 2);
            var temporary = true;
            string failure;
            try
            {
                using var request = NewRequest(body);
                using var response = await Http.SendAsync(request, cancel);
                var answer = await response.Content.ReadAsStringAsync(cancel);
                var status = (int)response.StatusCode;
                if (status == 202) return JsonSerializer.Deserialize<Published>(answer)!.Ids;
                failure = $"the status {status}: {answer}";
                temporary = status is 408 or 429 or 502 or 503 or 504;
                wait += response.Headers.RetryAfter?.Delta ?? TimeSpan.Zero;
            }
            catch (Exception error) when (error is HttpRequestException or TaskCanceledException && !cancel.IsCancellationRequested)
            {
                failure = $"no answer: {error.Message}";
            }
            if (!temporary || DateTime.UtcNow + wait > deadline) throw new HttpRequestException($"publishing failed with {failure}");
            await Task.Delay(wait, cancel);
        }
    }

    static HttpRequestMessage NewRequest(string body)
    {
        var login = Encoding.UTF8.GetBytes($"{Setting("WAGGLE_USERNAME")}:{Setting("WAGGLE_PASSWORD")}");
        return new(HttpMethod.Post, Setting("WAGGLE_URL").TrimEnd('/') + "/api/v1/events")
        {
            Headers = { { "Authorization", "Basic " + Convert.ToBase64String(login) }, { "X-Billbee-Api-Key", Setting("WAGGLE_API_KEY") } },
            Content = new StringContent(body, Encoding.UTF8, "application/json"),
        };
    }

    static string Setting(string name) => Environment.GetEnvironmentVariable(name) ?? throw new InvalidOperationException($"set {name}");
}
